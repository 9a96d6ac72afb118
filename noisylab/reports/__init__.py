"""Tables, figures and the HTML report, all rebuilt from a study's folder."""

from noisylab.reports.page import Report, make_report, write_report

__all__ = ["Report", "make_report", "write_report"]

from pathlib import Path

import numpy as np
import pytest
from helpers import T3

from noisylab import InputError
from noisylab.transition.matrix_file import read_matrix


def read(text):
    Path("t.csv").write_bytes(text.encode())
    return read_matrix(Path("t.csv"), ("cat", "dog", "frog"))


@pytest.mark.parametrize(
    "text",
    [
        "0.7,0.3,0\n0.1,0.8,0.1\n0.2,0.3,0.5",
        "\ufeff0,7;0,3;0\r\n\r\n0,1;0,8;0,1\r\n;;\r\n0,2;0,3;0,5\r\n",
        "My matrix, from May, 2024\n\n0.7\t0.3\t0\n0.1\t0.8\t0.1\n0.2\t0.3\t0.5\n",
        "[[0.7  0.3 0. ]\n [0.1 0.8 0.1]\n [0.2 0.3 0.5]]",
        ",0,1,2\n0,0.7,0.3,0\n1,0.1,0.8,0.1\n2,0.2,0.3,0.5",
        "clean,Frog,cat,dog\nDOG ,0.1,0.1,0.8\ncat,0,0.7,0.3\nfrog,0.5,0.2,0.3",
        '70%,30%,0%\n10%,"80%",10%\n20%,30%,50%',
    ],
)
def test_a_matrix_as_people_save_it(text):
    np.testing.assert_allclose(read(text), T3, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.7,0.1,0.2\n0.3,0.8,0.3\n0,0.1,0.5", "transpose it"),
        ("1,0,0\n0,1,0", "2 rows"),
        ("1,0,0\n0,x,0\n0,0,1", "line 2: 'x' is not a number"),
        ("1.2,-0.2,0\n0,1,0\n0,0,1", "negative"),
        ("dog,cat,toad\n1,0,0\n0,1,0\n0,0,1", "do not match"),
        ("", "0 rows"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read(text)

"""Reading users' files: folders of images, lists of them, tables and arrays."""

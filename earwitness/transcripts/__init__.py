"""What was said, and the file formats that hold it."""

"""Reading recordings, writing XDF and export."""

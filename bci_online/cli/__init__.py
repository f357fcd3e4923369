"""Commands: parse, call, print. Heavy imports stay inside the functions, so help is quick."""

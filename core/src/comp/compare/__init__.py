"""Whether two results agree, and where two compiles first do not."""

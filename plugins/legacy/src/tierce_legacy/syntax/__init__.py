"""Old text in, IR out: the parser, and the old spellings of types and attributes that it reads."""

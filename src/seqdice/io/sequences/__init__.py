"""Reading sequences: any source in, blocks of letter codes out."""

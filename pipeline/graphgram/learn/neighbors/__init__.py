"""Lists of nearest neighbours, and the index that proposes candidates for them."""

"""The standard dialects, with `mixed` and `indexing`, which the ops of other dialects build on too."""

"""The surrogates that ROPE is compared with."""

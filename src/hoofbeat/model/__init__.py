"""The finished model and its input contract: raw extract in, risks out."""

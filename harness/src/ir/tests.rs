//! Tests of the parser and the normalizer.

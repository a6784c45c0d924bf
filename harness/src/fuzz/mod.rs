//! Generates offload programs that know their own answer.

//! How a translation unit's object gets into its program.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Packaging {
    #[default]
    Object,
    /// A member of the program's one static archive, which is linked last.
    Archive,
    /// A library of its own, with its own device image.
    SharedLibrary,
}

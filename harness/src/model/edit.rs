//! An edit: one thing that a compiler does differently, however many facts and cases show it.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Edit {
    /// What reports group by, such as "an `attach` slot was added". Without one, they group by the
    /// finding's title.
    pub(crate) summary: Option<String>,
    /// Exactly what changes, without the names that are the case's own. A baseline lists these.
    pub(crate) pattern: String,
    /// The old and the new part, if the fact is a list of such parts.
    pub(crate) example: Option<[Option<String>; 2]>,
}

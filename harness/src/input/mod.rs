//! Cases that come from lit tests and compilation databases.

//! Finds faults between a host module and its device module.

//! Starting, stopping and the commands of the binary.

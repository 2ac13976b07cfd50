//! Card discovery, the A2A client and the remote runner.

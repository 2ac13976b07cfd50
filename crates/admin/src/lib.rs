//! Management use cases and their JSON API.

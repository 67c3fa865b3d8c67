//! The gateway, between real clients and real agents on loopback.

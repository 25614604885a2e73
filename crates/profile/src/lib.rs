//! The profile file of ipusim and every view of it

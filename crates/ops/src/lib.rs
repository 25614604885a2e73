//! The planners and operations of ipusim

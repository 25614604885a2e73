//! The simulated IPU: tile memory, exchange and the BSP engine

//! Poplar C++ codelets for ipusim

//! The ONNX importer of ipusim

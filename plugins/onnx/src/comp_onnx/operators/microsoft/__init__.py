"""The operators of the domain `com.microsoft`, which ONNX Runtime's optimiser and quantizers write."""

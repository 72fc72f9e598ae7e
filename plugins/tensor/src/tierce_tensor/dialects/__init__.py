"""The tensor and bufferization dialects, a folder each, and the `Destination` interface that ops of any may have."""

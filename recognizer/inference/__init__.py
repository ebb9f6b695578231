"""Running a trained model: rejection of other sounds, and detection in a stream."""

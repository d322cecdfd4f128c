//! Generates loop nests, inputs and pipelines.

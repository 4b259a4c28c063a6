//! The planner: examples, properties on random clusters, and a comparison with the exact optimum.

mod demote;
mod exact;
mod examples;
mod feasible;
mod leaders;
mod probe;
mod properties;
mod racks;
mod traffic;
mod world;

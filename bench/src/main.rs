//! Times herringbone and arrow-rs for the benchmark driver.

fn main() {}

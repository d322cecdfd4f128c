//! Constants and globals are stored as their LLVM text, and an input prints as a call.

use crate::{Global, Input, Operand, parse, parse_constant};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

impl Serialize for Operand {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Operand {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Operand, D::Error> {
        parse_constant(&String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl Serialize for Global {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Global {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Global, D::Error> {
        let mut module = parse(&String::deserialize(deserializer)?).map_err(D::Error::custom)?;
        module.globals.pop().ok_or_else(|| D::Error::custom("expected a global variable"))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<String> = self.args.iter().map(Operand::to_string).collect();
        write!(f, "@{}({})", self.function, args.join(", "))
    }
}

//! Turns the lists that `cargo xtask grammar` generates into tables and named constants.

#![allow(non_upper_case_globals, reason = "spelled as in the specification")]

use std::fmt;
use std::ops::BitOr;

use super::Opcode;
use super::grammar::{
    Category, Enumerant, Form, KindForm, Quantifier, Requirements, SetForm, Slot, Word,
};

macro_rules! slots {
    (@quantifier) => { Quantifier::One };
    (@quantifier optional) => { Quantifier::Optional };
    (@quantifier many) => { Quantifier::Many };
    ($($kind:ident $($quantifier:ident)?),*) => {
        &[$(Slot::new(OperandKind::$kind, slots!(@quantifier $($quantifier)?))),*]
    };
}

macro_rules! opcodes {
    ($($number:literal $name:ident $(| $alias:ident)* [$($slots:tt)*];)*) => {
        impl Opcode {
            $(
                #[doc = concat!("`Op", stringify!($name), "`")]
                pub const $name: Self = Self($number);
                $(
                    #[doc = concat!("Another name of `Op", stringify!($name), "`")]
                    pub const $alias: Self = Self($number);
                )*
            )*
        }

        /// Ascending.
        pub(super) static OPCODES: &[Form] =
            &[$(Form::new($number, stringify!($name), slots!($($slots)*))),*];
    };
}

macro_rules! kinds {
    ($(
        $kind:ident $category:ident [$($parts:tt)*] {
            $($value:literal $name:literal [$($slots:tt)*];)*
        }
    )*) => {
        /// What an operand is, by the name that Khronos' grammar gives it.
        ///
        /// No [`Operand`](crate::Operand) has the kind of a pair, a result or a result type: a pair is
        /// decoded as its two parts, and the other two do not count as operands. The names that start with
        /// `Old` belong to the set `DebugInfo`, and the same names without `Old` to `OpenCL.DebugInfo.100`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum OperandKind {
            $(#[doc = concat!("`", stringify!($kind), "`")] $kind,)*
        }

        impl OperandKind {
            #[inline]
            pub(crate) const fn category(self) -> Category {
                match self {
                    $(Self::$kind => Category::$category,)*
                }
            }

            /// Whether any enumerant adds operands. If so, an unknown one may too.
            #[inline]
            pub(super) const fn has_parameters(self) -> bool {
                match self {
                    $(Self::$kind => const { !concat!($(stringify!($($slots)*)),*).is_empty() },)*
                }
            }
        }

        /// In the order of [`OperandKind`].
        pub(super) static KINDS: &[KindForm] = &[$(KindForm {
            name: stringify!($kind),
            parts: slots!($($parts)*),
            enumerants: &[
                $(Enumerant { value: $value, name: $name, parameters: slots!($($slots)*) }),*
            ],
        }),*];
    };
}

macro_rules! enumerants {
    (@Enum $ty:ident) => {};
    (@Mask $ty:ident) => {
        impl $ty {
            /// Whether all bits of `other` are set.
            #[inline]
            pub fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl BitOr for $ty {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
    ($ty:ident $category:ident $kind:ident: $($value:literal $($name:ident)|+;)*) => {
        #[doc = concat!("An enumerant of SPIR-V's `", stringify!($kind), "`.")]
        ///
        /// It holds any number, also one that this release does not know. `Display` gives its name,
        /// or else that number.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $ty(pub u32);

        enumerants!(@$category $ty);

        impl Word for $ty {
            const KIND: OperandKind = OperandKind::$kind;

            #[inline]
            fn from_word(word: u32) -> Self {
                Self(word)
            }

            #[inline]
            fn to_word(self) -> u32 {
                self.0
            }
        }

        impl $ty {
            $($(
                #[doc = concat!("`", stringify!($name), "`")]
                pub const $name: Self = Self($value);
            )+)*

            /// Its name in the specification, or `None` if it is unknown.
            pub fn name(self) -> Option<&'static str> {
                OperandKind::$kind.enumerant(self.0).map(|it| it.name)
            }
        }

        impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                OperandKind::$kind.spell(self.0).fmt(f)
            }
        }

        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

macro_rules! requirements {
    ($kind:ident: $($name:ident => $version:expr, $extensions:expr, [$($capability:ident)*];)*) => {
        impl $kind {
            /// What a module needs in order to use it, or `None` if it is unknown.
            pub(crate) fn requirements(self) -> Option<Requirements> {
                match self {
                    $(Self::$name => Some(Requirements {
                        version: $version,
                        extensions: &$extensions,
                        capabilities: &[$(Capability::$capability),*],
                    }),)*
                    _ => None,
                }
            }
        }
    };
}

macro_rules! implications {
    ($($name:ident => $($implied:ident)+;)*) => {
        impl Capability {
            /// The capabilities that declaring this one declares too.
            pub(crate) fn implies(self) -> &'static [Self] {
                match self {
                    $(Self::$name => &[$(Self::$implied),+],)*
                    _ => &[],
                }
            }
        }
    };
}

macro_rules! sets {
    ($(
        $set:ident $import:literal $visibility:vis $op:ident {
            $($number:literal $name:ident [$($slots:tt)*];)*
        }
    )*) => {
        /// The sets of extended instructions that have a grammar.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum KnownSet {
            $($set,)*
        }

        /// In the order of [`KnownSet`].
        pub(super) static SETS: &[SetForm] = &[$(SetForm {
            set: KnownSet::$set,
            import: $import,
            instructions: &[$(Form::new($number, stringify!($name), slots!($($slots)*))),*],
        }),*];

        $(
            #[doc = concat!("The number of an instruction of the extended set `", $import, "`.")]
            #[derive(Clone, Copy, PartialEq, Eq, Hash)]
            #[allow(dead_code, reason = "the library tells few sets' instructions apart")]
            $visibility struct $op($visibility u32);

            /// The name of the instruction, or its number if the grammar lacks it.
            impl std::fmt::Debug for $op {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    match self.0 {
                        $($number => f.write_str(stringify!($name)),)*
                        number => write!(f, "{number}"),
                    }
                }
            }

            #[allow(dead_code, reason = "the library tells few sets' instructions apart")]
            impl $op {
                $(
                    #[doc = concat!("`", stringify!($name), "`")]
                    $visibility const $name: Self = Self($number);
                )*
            }
        )*
    };
}

include!("opcodes.rs");
include!("kinds.rs");
include!("enumerants.rs");
include!("sets.rs");

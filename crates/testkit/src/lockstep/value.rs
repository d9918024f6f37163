//! What one invocation holds in a result or a variable.

#[derive(Clone, Debug)]
pub(super) enum Value {
    Undefined,
    /// The bits of an integer or a float, or a bool as 0 or 1.
    Scalar(u32),
    Composite(Vec<Value>),
    /// A variable, and the indexes into it. Each lane resolves it in its own view of memory.
    Pointer(u32, Vec<u32>),
}

impl Value {
    pub(super) fn float(value: f32) -> Self {
        Self::Scalar(value.to_bits())
    }

    pub(super) fn scalar(&self) -> Option<u32> {
        match self {
            Self::Scalar(bits) => Some(*bits),
            _ => None,
        }
    }

    /// The parts of a composite. Anything else is its own only part.
    pub(super) fn parts(&self) -> &[Self] {
        match self {
            Self::Composite(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    pub(super) fn at(&self, path: &[u32]) -> &Self {
        path.iter()
            .fold(self, |whole, &index| &whole.parts()[index as usize])
    }

    pub(super) fn at_mut(&mut self, path: &[u32]) -> &mut Self {
        path.iter().fold(self, |whole, &index| match whole {
            Self::Composite(parts) => &mut parts[index as usize],
            _ => panic!("only a composite has parts"),
        })
    }

    /// What is undefined may equal anything.
    pub(super) fn may_equal(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(one), Self::Scalar(other)) => one == other,
            (Self::Pointer(_, one), Self::Pointer(_, other)) => one == other,
            (Self::Composite(one), Self::Composite(other)) => one
                .iter()
                .zip(other)
                .all(|(one, other)| one.may_equal(other)),
            _ => true,
        }
    }

    /// Applies `compute` to each component. A scalar operand stands for all components.
    pub(super) fn by_component(operands: &[&Self], compute: &impl Fn(&[u32]) -> u32) -> Self {
        let Some(vector) = operands.iter().find(|it| matches!(it, Self::Composite(_))) else {
            let scalars: Option<Vec<u32>> = operands.iter().map(|it| it.scalar()).collect();
            return scalars.map_or(Self::Undefined, |it| Self::Scalar(compute(&it)));
        };
        let component = |index: usize| {
            let parts = operands
                .iter()
                .map(|&it| it.parts().get(index).unwrap_or(it));
            Self::by_component(&parts.collect::<Vec<_>>(), compute)
        };
        Self::Composite((0..vector.parts().len()).map(component).collect())
    }
}

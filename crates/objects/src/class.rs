//! What makes a Rust type a class.

use std::any::{Any, TypeId};
use std::sync::Arc;

use trunkline_dds::types::{DdsType, EncodeError, Encoder};

use self::derived::{Description, Links};

/// A class of shared objects. Derive it, together with `Clone` and `DdsType`: only the derive may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a class",
    note = "add `#[derive(Clone, DdsType, Object)]` to it"
)]
pub trait Object: DdsType + Clone + Send + Sync + 'static {
    #[doc(hidden)]
    fn describe_class() -> Description;

    /// Itself, or the part of it that is this base class.
    #[doc(hidden)]
    fn part(&self, class: TypeId) -> Option<&dyn Any>;

    #[doc(hidden)]
    fn part_mut(&mut self, class: TypeId) -> Option<&mut dyn Any>;

    /// Adds its relations, in the order of its description.
    #[doc(hidden)]
    fn relations<'a>(&'a self, all: &mut Vec<&'a dyn Links>);

    #[doc(hidden)]
    fn relations_mut<'a>(&'a mut self, all: &mut Vec<&'a mut dyn Links>);
}

/// Says that a class is `Base`, or inherits from it. The derive implements it.
#[diagnostic::on_unimplemented(message = "`{Self}` does not inherit from `{Base}`")]
pub trait IsA<Base> {}

/// An object of any class.
pub(crate) trait AnyObject: Send + Sync {
    fn as_part(&self, class: TypeId) -> Option<&dyn Any>;

    fn as_part_mut(&mut self, class: TypeId) -> Option<&mut dyn Any>;

    fn links(&self) -> Vec<&dyn Links>;

    fn links_mut(&mut self) -> Vec<&mut dyn Links>;

    fn duplicate(&self) -> Arc<dyn AnyObject>;

    fn write(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError>;
}

impl<T: Object> AnyObject for T {
    fn as_part(&self, class: TypeId) -> Option<&dyn Any> {
        self.part(class)
    }

    fn as_part_mut(&mut self, class: TypeId) -> Option<&mut dyn Any> {
        self.part_mut(class)
    }

    fn links(&self) -> Vec<&dyn Links> {
        let mut all = Vec::new();
        self.relations(&mut all);
        all
    }

    fn links_mut(&mut self) -> Vec<&mut dyn Links> {
        let mut all = Vec::new();
        self.relations_mut(&mut all);
        all
    }

    fn duplicate(&self) -> Arc<dyn AnyObject> {
        Arc::new(self.clone())
    }

    fn write(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError> {
        self.encode(to)
    }
}

/// An object's value, which accesses share until one changes it.
#[derive(Clone)]
pub(crate) struct Value {
    /// Its class's place in the schema.
    pub class: usize,
    pub object: Arc<dyn AnyObject>,
}

impl Value {
    pub fn get<T: Object>(&self) -> Option<&T> {
        self.object.as_part(TypeId::of::<T>())?.downcast_ref()
    }

    pub fn make_mut(&mut self) -> &mut dyn AnyObject {
        if Arc::get_mut(&mut self.object).is_none() {
            self.object = self.object.duplicate();
        }
        Arc::get_mut(&mut self.object).expect("it is not shared")
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object)
    }

    pub fn targets(&self) -> Vec<crate::Oid> {
        self.object.links().into_iter().flat_map(Links::targets).collect()
    }
}

/// What the code from `#[derive(Object)]` calls. Not for use by hand, and not promised.
#[doc(hidden)]
pub mod derived {
    use std::any::TypeId;

    use crate::{Map, Object, Oid, Ref, Set};

    #[derive(Default)]
    pub struct Description {
        pub name: &'static str,
        pub topic: Option<&'static str>,
        /// The class, and then its bases.
        pub lineage: Vec<TypeId>,
        /// Inherited ones first, so that a relation has the same place in every subclass.
        pub relations: Vec<RelationDescription>,
    }

    #[derive(Clone)]
    pub struct RelationDescription {
        pub name: &'static str,
        pub declared_by: TypeId,
        pub target: TypeId,
        pub describe_target: fn() -> Description,
        pub arity: Arity,
        pub owns: bool,
        pub inverse: Option<&'static str>,
    }

    impl Description {
        pub fn subclass<T: 'static>(mut self, name: &'static str, topic: Option<&'static str>) -> Self {
            self.lineage.insert(0, TypeId::of::<T>());
            Self { name, topic, ..self }
        }

        pub fn relation<R: Relation>(mut self, name: &'static str, owns: bool, inverse: Option<&'static str>) -> Self {
            let (declared_by, target) = (self.lineage[0], TypeId::of::<R::Target>());
            let (describe_target, arity) = (R::Target::describe_class, R::ARITY);
            self.relations.push(RelationDescription {
                name,
                declared_by,
                target,
                describe_target,
                arity,
                owns,
                inverse,
            });
            self
        }
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Arity {
        One,
        Many,
        Keyed,
    }

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a relation",
        note = "use `Option<Ref<T>>`, `Vec<Ref<T>>`, `Set<Ref<T>>` or `Map<K, Ref<T>>`: any object may be deleted"
    )]
    pub trait Relation: Links {
        type Target: Object;

        const ARITY: Arity;
    }

    pub trait Links {
        fn targets(&self) -> Vec<Oid>;

        fn has(&self, target: Oid) -> bool;

        fn keep(&mut self, is_wanted: &dyn Fn(Oid) -> bool);

        /// For a target that it does not have.
        fn add(&mut self, target: Oid);
    }

    macro_rules! relation {
        ($ty:ty $(, $key:ident)?: $arity:ident, $iterate:ident, $has:expr, $keep:expr, $add:expr) => {
            impl<T: Object $(, $key: Ord)?> Relation for $ty {
                type Target = T;

                const ARITY: Arity = Arity::$arity;
            }

            impl<T $(, $key: Ord)?> Links for $ty {
                fn targets(&self) -> Vec<Oid> {
                    self.$iterate().map(|target| target.oid()).collect()
                }

                fn has(&self, target: Oid) -> bool {
                    let has: fn(&Self, Ref<T>) -> bool = $has;
                    has(self, Ref::from_oid(target))
                }

                fn keep(&mut self, is_wanted: &dyn Fn(Oid) -> bool) {
                    let keep: fn(&mut Self, &dyn Fn(Oid) -> bool) = $keep;
                    keep(self, is_wanted);
                }

                fn add(&mut self, target: Oid) {
                    let add: fn(&mut Self, Ref<T>) = $add;
                    add(self, Ref::from_oid(target));
                }
            }
        };
    }

    relation!(Option<Ref<T>>: One, iter,
        |one, target| *one == Some(target),
        |one, is_wanted| *one = one.filter(|target| is_wanted(target.oid())),
        |one, target| *one = Some(target));
    relation!(Vec<Ref<T>>: Many, iter,
        |list, target| list.contains(&target),
        |list, is_wanted| list.retain(|target| is_wanted(target.oid())),
        Vec::push);
    relation!(Set<Ref<T>>: Many, iter,
        |set, target| set.contains(&target),
        |set, is_wanted| set.retain(|target| is_wanted(target.oid())),
        |set, target| _ = set.insert(target));
    relation!(Map<K, Ref<T>>, K: Keyed, values,
        |map, target| map.values().any(|value| *value == target),
        |map, is_wanted| map.retain(|_, target| is_wanted(target.oid())),
        |_, _| unreachable!("the schema lets no map be an end of an association"));
}

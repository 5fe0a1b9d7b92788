//! The ids of attempts and of played games. They are stored and shown as plain text.

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, sqlx::Type)]
        #[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline, description = ""))]
        #[sqlx(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl Into<String>) -> Self {
                Self(id.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

id! {
    /// An attempt's whole id. What a person types may be only its start, and stays a `str`.
    AttemptId
}

id! {
    /// The id of one played game, as opposed to the game's name. An attempt that no game prompted has a made-up one.
    GameId
}

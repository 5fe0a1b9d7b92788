//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use crate::project::Project;

pub struct Page {
    pub title: String,
    pub body: Markup,
}

impl Page {
    pub fn render(&self, project: &Project) -> Markup {
        let repository = project.repo.root().file_name().unwrap_or_default().to_string_lossy();
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) " · " (repository) }
                    link rel="icon" href="/assets/icon.svg";
                    link rel="stylesheet" href="/assets/style.css";
                    script defer src="/assets/live.js" {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header {
                        a.brand href="/" { img src="/assets/icon.svg" alt="" width="20" height="20"; (repository) }
                        nav aria-label="Pages" {
                            a href="/" { "Overview" }
                            a href="/reports" { "Reports" }
                        }
                    }
                    p id="offline" role="status" hidden {}
                    main id="main" tabindex="-1" { (self.body) }
                }
            }
        }
    }
}

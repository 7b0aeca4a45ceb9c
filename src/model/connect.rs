//! The one place that knows every provider.

use anyhow::Result;

use super::provider::{Kind, Provider, Settings};
use super::{anthropic, claude_code, ollama, openai};

pub fn connect(settings: &Settings) -> Result<Box<dyn Provider>> {
    Ok(match settings.kind {
        Kind::Anthropic => Box::new(anthropic::Anthropic::new(settings)?),
        Kind::ClaudeCode => Box::new(claude_code::ClaudeCode::new(settings)),
        Kind::Openai => Box::new(openai::OpenAi::new(settings)?),
        Kind::Ollama => Box::new(ollama::Ollama::new(settings)?),
        Kind::Offline => anyhow::bail!(
            "this needs a model\nSet ANTHROPIC_API_KEY, or pass --provider claude-code, openai or ollama."
        ),
    })
}

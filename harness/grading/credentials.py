"""Where each provider looks for its credentials."""

from harness.grading.listing import entry_of

_AWS = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_REGION_NAME."
_GOOGLE = "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`."
_CLOUD_ADVICE = {"bedrock": _AWS, "sagemaker": _AWS, "vertex_ai": _GOOGLE}
_CLOUD_VARIABLES = {
    "bedrock": ("AWS_",),
    "sagemaker": ("AWS_",),
    "vertex_ai": ("GOOGLE_",),
    "gemini": ("GOOGLE_API_KEY",),
}


def provider_of(model: str) -> str:
    """The provider that litellm sends this id to. Its routes, such as `ollama_chat`, are one."""
    route, slash, _ = model.partition("/")
    if not slash:
        unlisted = "anthropic" if model.startswith("claude-") else "openai"
        route = entry_of(model).get("litellm_provider", unlisted)
    cloud = next((name for name in _CLOUD_ADVICE if route.startswith(name)), None)
    return cloud or route.removesuffix("_chat")


def variable_prefixes(model: str) -> tuple[str, ...]:
    """How the names of the environment variables that this model's provider reads begin."""
    provider = provider_of(model)
    return provider.partition("_")[0].upper(), *_CLOUD_VARIABLES.get(provider, ())


def key_advice(model: str) -> str:
    provider = provider_of(model)
    if advice := _CLOUD_ADVICE.get(provider):
        return f"The credentials for {model} are missing or give no access to it. {advice}"
    return f"The API key for {model} is missing or was refused. Set {provider.upper()}_API_KEY."

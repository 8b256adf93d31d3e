"""The providers that `--model` can name."""

from typing import NamedTuple


class Provider(NamedTuple):
    package: str  # the module of its maker's LangChain package
    price_list: str  # its name in genai-prices
    url: str  # empty if the address depends on the account or the region
    url_variable: str
    key_variables: tuple[str, ...]
    extra: str = ""  # the extra of redfirst that installs what it needs
    sign_in: str = ""  # how to get in with no key, where that is possible


PROVIDERS = {
    "anthropic": Provider(
        package="langchain_anthropic",
        price_list="anthropic",
        url="https://api.anthropic.com",
        url_variable="ANTHROPIC_BASE_URL",
        key_variables=("ANTHROPIC_API_KEY",),
    ),
    "openai": Provider(
        package="langchain_openai",
        price_list="openai",
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variables=("OPENAI_API_KEY",),
    ),
    "gemini": Provider(
        package="langchain_google_genai",
        price_list="google",
        url="https://generativelanguage.googleapis.com",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "deepseek": Provider(
        package="langchain_deepseek",
        price_list="deepseek",
        url="https://api.deepseek.com/v1",
        url_variable="DEEPSEEK_API_BASE",
        key_variables=("DEEPSEEK_API_KEY",),
    ),
    "ollama": Provider(
        package="langchain_ollama",
        price_list="",
        url="http://127.0.0.1:11434",
        url_variable="OLLAMA_HOST",
        key_variables=("OLLAMA_API_KEY",),
    ),
    "azure": Provider(
        package="langchain_openai",
        price_list="azure",
        url="",
        url_variable="AZURE_OPENAI_ENDPOINT",
        key_variables=("AZURE_OPENAI_API_KEY",),
        extra="azure",
        sign_in="sign in with `az login`",
    ),
    "bedrock": Provider(
        package="langchain_aws",
        price_list="aws",
        url="",
        url_variable="AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
        extra="bedrock",
        sign_in="give AWS credentials, as for the `aws` command",
    ),
    "vertex": Provider(
        package="langchain_google_genai",
        price_list="google",
        url="",
        url_variable="GOOGLE_VERTEX_BASE_URL",
        key_variables=(),
        extra="vertex",
        sign_in="sign in with `gcloud auth application-default login`",
    ),
}

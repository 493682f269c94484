"""Replies in nine providers' own wire formats. Each reads 1,000 tokens and writes 100."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from tests.providers.server import Response

KEY = "made-up-0123456789"
VERDICTS = {"correct": {"reason": "It is right.", "verdict": "yes"}}
WHOLE = json.dumps(VERDICTS)
CUT = WHOLE[:18]
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


def chat(text=WHOLE, finish="stop", *, refusal=None, usage=None, headers=None, **fields):
    def respond(request):
        message = {"role": "assistant", "content": text, "refusal": refusal}
        body = {"id": "c", "object": "chat.completion", "created": 1}
        body["model"] = request.body.get("model", "m")
        body["choices"] = [{"index": 0, "finish_reason": finish, "message": message}]
        return Response(200, body | {"usage": USAGE | (usage or {})} | fields, headers or {})

    return respond


def chat_error(status, message, code=None, **fields):
    return Response(status, {"error": {"message": message, "code": code, **fields}})


def claude(text=WHOLE, stop="end_turn"):
    def respond(request):
        thinking = request.body.get("thinking", {})
        if thinking and request.body.get("temperature", 1) != 1:
            return claude_error(400, "`temperature` may only be set to 1 when thinking is enabled.")
        if thinking.get("budget_tokens", 0) >= request.body["max_tokens"]:
            return claude_error(400, "`max_tokens` must be greater than `thinking.budget_tokens`.")
        content = [{"type": "text", "text": text}] if text else []
        if text == WHOLE and (tools := request.body.get("tools")):
            content = [{"type": "tool_use", "id": "t", "name": tools[0]["name"], "input": VERDICTS}]
        body = {"id": "m", "type": "message", "role": "assistant", "model": request.body["model"]}
        usage = {"input_tokens": 1000, "output_tokens": 100}
        return Response(200, body | {"content": content, "stop_reason": stop, "usage": usage})

    return respond


def claude_error(status, message, kind="invalid_request_error"):
    return Response(status, {"type": "error", "error": {"type": kind, "message": message}})


def gemini(text=WHOLE, finish="STOP"):
    content = {"role": "model", "parts": [{"text": text}] if text else []}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    candidate = {"content": content, "finishReason": finish, "index": 0}
    return Response(200, {"candidates": [candidate], "usageMetadata": usage})


def gemini_error(code, status, message, *details):
    error = {"code": code, "status": status, "message": message, "details": list(details)}
    return Response(code, {"error": error})


def gemini_quota(period, delay=None):
    rpc = "type.googleapis.com/google.rpc"
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}
    details = [{"@type": f"{rpc}.QuotaFailure", "violations": [violation]}]
    if delay:
        details.append({"@type": f"{rpc}.RetryInfo", "retryDelay": delay})
    return gemini_error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", *details)


def converse(text=WHOLE, stop="end_turn"):
    def respond(request):
        block = {"text": text}
        if text == WHOLE and (config := request.body.get("toolConfig")):
            name = config["tools"][0]["toolSpec"]["name"]
            block = {"toolUse": {"toolUseId": "t", "name": name, "input": VERDICTS}}
        output = {"message": {"role": "assistant", "content": [block]}}
        usage = {"inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100}
        return Response(200, {"output": output, "stopReason": stop, "usage": usage})

    return respond


def bedrock_error(status, kind, message):
    return Response(status, {"message": message}, {"x-amzn-ErrorType": f"{kind}Exception"})


def ollama(text=WHOLE, done="stop"):
    def respond(request):
        said = {"response": text}
        if request.path.endswith("/chat"):
            said = {"message": {"role": "assistant", "content": text}}
        counts = {"prompt_eval_count": 1000, "eval_count": 100}
        return Response(200, {"model": "m", "done": True, "done_reason": done} | said | counts)

    return respond


@dataclass
class Provider:
    model: str
    key_variable: str
    path: str
    cap: Callable
    """Finds the reply's cap in a request's body."""
    cost: float | None
    success: object
    refusal: object
    truncation: object
    rate_limit: object
    overload: object
    bad_key: object
    overflow: object
    refused_as: str = "content_filter"


OVERFLOW = "This model's maximum context length is 4096 tokens. However, you sent 5000 tokens."
LIKE_OPENAI = {
    "path": "/chat/completions",
    "cap": lambda body: body.get("max_tokens") or body["max_completion_tokens"],
    "success": chat(),
    "refusal": chat(None, refusal="I cannot help with that."),
    "truncation": chat(CUT, "length"),
    "rate_limit": chat_error(429, "Rate limit reached.", "rate_limit_exceeded"),
    "overload": chat_error(503, "The engine is currently overloaded."),
    "bad_key": chat_error(401, f"Incorrect API key provided: {KEY}.", "invalid_api_key"),
    "overflow": chat_error(400, OVERFLOW, "context_length_exceeded"),
}


def like_openai(model, key_variable, cost, **own):
    return Provider(model, key_variable, cost=cost, **LIKE_OPENAI | own)


PROVIDERS = {
    "openai": like_openai("openai/gpt-4.1-mini", "OPENAI_API_KEY", 0.00056),
    "azure": like_openai(
        "azure/gpt-4.1-mini",
        "AZURE_API_KEY",
        0.00056,
        path="/openai/deployments/gpt-4.1-mini/chat/completions",
        refusal=chat_error(400, "Filtered by the content management policy.", "content_filter"),
        bad_key=chat_error(401, "Access denied due to invalid subscription key.", "401"),
    ),
    "anthropic": Provider(
        "anthropic/claude-haiku-4-5",
        "ANTHROPIC_API_KEY",
        path="/v1/messages",
        cap=lambda body: body["max_tokens"],
        cost=0.0015,
        success=claude(),
        refusal=claude("", "refusal"),
        truncation=claude(CUT, "max_tokens"),
        rate_limit=claude_error(429, "This would exceed your rate limit.", "rate_limit_error"),
        overload=claude_error(529, "Overloaded", "overloaded_error"),
        bad_key=claude_error(401, "invalid x-api-key", "authentication_error"),
        overflow=claude_error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
    ),
    "gemini": Provider(
        "gemini/gemini-2.5-flash",
        "GEMINI_API_KEY",
        path="/models/gemini-2.5-flash:generateContent",
        cap=lambda body: body["generationConfig"]["max_output_tokens"],
        cost=0.00055,
        success=gemini(),
        refusal=gemini("", "SAFETY"),
        truncation=gemini(CUT, "MAX_TOKENS"),
        rate_limit=gemini_quota("Minute"),
        overload=gemini_error(503, "UNAVAILABLE", "The model is overloaded."),
        bad_key=gemini_error(400, "INVALID_ARGUMENT", "API key not valid."),
        overflow=gemini_error(
            400,
            "INVALID_ARGUMENT",
            "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        ),
    ),
    "bedrock": Provider(
        "bedrock/us.amazon.nova-pro-v1:0",
        "AWS_ACCESS_KEY_ID",
        path="/converse",
        cap=lambda body: body["inferenceConfig"]["maxTokens"],
        cost=0.00112,
        success=converse(),
        refusal=converse("Blocked.", "guardrail_intervened"),
        truncation=converse(CUT, "max_tokens"),
        rate_limit=bedrock_error(429, "Throttling", "Too many tokens, please wait."),
        overload=bedrock_error(424, "ModelError", "The system encountered an unexpected error."),
        bad_key=bedrock_error(403, "UnrecognizedClient", "The security token is invalid."),
        overflow=bedrock_error(400, "Validation", "Input is too long for requested model."),
    ),
    "openrouter": like_openai(
        "openrouter/acme/judge-1",
        "OPENROUTER_API_KEY",
        0.0123,
        success=chat(usage={"cost": 0.0123}),
        refusal=chat_error(
            403, "No.", 403, metadata={"reasons": ["x"], "flagged_input": "api key"}
        ),
        rate_limit=chat_error(200, "Provider returned error", 429),
        overload=chat_error(200, "Provider returned error", 502),
        bad_key=chat_error(401, "User not found.", 401),
    ),
    "ollama": Provider(
        "ollama_chat/llama3.1",
        "OLLAMA_API_KEY",
        path="/api/chat",
        cap=lambda body: body["options"]["num_predict"],
        cost=None,
        success=ollama(),
        refusal=ollama("I cannot help with that."),
        refused_as="unreadable",  # its format has no mark for a refusal
        truncation=ollama(CUT, "length"),
        rate_limit=Response(429, {"error": "too many requests"}),
        overload=Response(503, {"error": "server busy, please try again."}),
        bad_key=Response(401, {"error": "unauthorized"}),
        overflow=Response(400, {"error": "the input length exceeds the context length"}),
    ),
    "vllm": like_openai(
        "hosted_vllm/qwen",
        "HOSTED_VLLM_API_KEY",
        None,
        refusal=chat("I cannot help with that."),
        refused_as="unreadable",
        bad_key=Response(401, {"error": "Unauthorized"}),
        overflow=chat_error(400, OVERFLOW, 400, type="BadRequestError"),
    ),
    "proxy": like_openai(
        "litellm_proxy/judge",
        "LITELLM_PROXY_API_KEY",
        0.0123,
        success=chat(headers={"x-litellm-response-cost": "0.0123"}),
        rate_limit=chat_error(429, "Rate limit exceeded for api_key: abc.", "429"),
    ),
}

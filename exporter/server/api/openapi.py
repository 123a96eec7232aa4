"""The OpenAPI document, generated from the table of questions and their types."""

from functools import cache
from inspect import getdoc
from typing import Any

import msgspec

from exporter import __version__
from exporter.queries.answer import Answer
from exporter.queries.parameters import Parameter, declared
from exporter.queries.question import API_ROOT, Question
from exporter.queries.registry import QUESTIONS

Schema = dict[str, Any]

_ERRORS = {
    "400": "Bad input.",
    "401": "A password is needed.",
    "403": "Not on localhost, a refused certificate, or a web page that asks for a simulation.",
    "404": "No such node, pod or profile.",
    "409": "The cluster has nothing that answers this.",
    "503": "The exporter has not synced yet.",
}
_SIMULATION_ERRORS = {
    "413": "The body is too large.",
    "429": "Too many simulations at once.",
    "504": "The simulation took too long.",
}
_MANIFESTS = {
    "description": "Manifests, in YAML or JSON.",
    "content": {
        "application/yaml": {"schema": {}},
        "application/json": {"schema": {}},
    },
}
_WARNING = {"description": "What a command would print on stderr.", "schema": {"type": "string"}}


class Error(Answer, frozen=True):
    """Why there is no answer."""

    error: str


@cache
def openapi() -> Schema:
    types = [Error, *(each for row in QUESTIONS for each in (row.answer, row.parameters))]
    refs, schemas = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    ref = dict(zip(types, refs, strict=True))
    fields = {
        each: schemas.pop(each.__name__)["properties"]
        for each in {row.parameters for row in QUESTIONS}
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "kube-inventory",
            "version": __version__,
            "description": "Quantities are exact decimal strings, in cores, bytes or units.",
        },
        "paths": {
            API_ROOT + row.path: {
                row.method.lower(): _operation(
                    row, fields[row.parameters], ref[row.answer], ref[Error]
                )
            }
            for row in QUESTIONS
        },
        "components": {"schemas": schemas},
    }


def _operation(
    question: Question[Any, Any], fields: Schema, answer: Schema, error: Schema
) -> Schema:
    def response(description: str | None, schema: Schema) -> Schema:
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    summary = getdoc(question.answer)
    errors = _ERRORS | (_SIMULATION_ERRORS if question.simulates else {})
    operation = {
        "operationId": question.path.replace("/{", "_by_").replace("}", ""),
        "summary": summary,
        "parameters": [
            _parameter(question, each, fields[each.name]) for each in declared(question.parameters)
        ],
        "responses": {"200": response(summary, answer) | {"headers": {"Warning": _WARNING}}}
        | {status: response(text, error) for status, text in sorted(errors.items())},
    }
    return operation | ({"requestBody": _MANIFESTS} if question.takes_manifests else {})


def _parameter(question: Question[Any, Any], parameter: Parameter, field: Schema) -> Schema:
    # A URL has no null.
    schema = next(each for each in field.get("anyOf", [field]) if each != {"type": "null"})
    in_path = question.in_path(parameter.name)
    return {
        "name": parameter.name,
        "in": "path" if in_path else "query",
        "required": in_path,
        "description": parameter.flag.help or f"Its {parameter.name}.",
        "schema": {"type": "string", "minLength": 1} if in_path else schema,
    }

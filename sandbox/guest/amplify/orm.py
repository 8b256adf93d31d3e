"""Rows of Django's and SQLAlchemy's models: how a test changes one, and sees what has changed."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any, Callable, Dict

Tables = Dict[type, Dict[Any, Dict[str, Any]]]  # by model, by key, by field
_MOST_ROWS = 200


def is_django(kind: type) -> bool:
    base = getattr(sys.modules.get("django.db.models"), "Model", None)
    return bool(base) and issubclass(kind, base)  # pyright: ignore[reportArgumentType]


def is_model(kind: type) -> bool:
    return is_django(kind) or "_sa_class_manager" in vars(kind)


def is_row(value: Any) -> bool:
    return is_model(type(value))


def is_user(value: Any) -> bool:
    return is_row(value) and hasattr(value, "is_authenticated")


def key_of(value: Any) -> tuple[type, Any] | None:
    """None unless it is a row that has been saved."""
    if not is_row(value):
        return None
    if is_django(type(value)):
        return None if value._state.adding else (type(value), value.pk)
    identity = value._sa_instance_state.identity
    return None if identity is None else (type(value), identity)


def fields(kind: Any) -> dict[str, str]:
    """The name of each field's type, by the field's name."""
    if is_django(kind):
        return {field.name: field.get_internal_type() for field in kind._meta.concrete_fields}
    return {column.key: type(column.columns[0].type).__name__ for column in kind.__mapper__.column_attrs}


def loaded_relations(value: Any) -> dict[str, Any]:
    return dict(value._state.fields_cache) if is_django(type(value)) else {}


def related_model(kind: Any, name: str) -> Any:
    with suppress(Exception):
        if is_django(kind):
            return kind._meta.get_field(name).related_model
        return kind.__mapper__.relationships[name].mapper.class_
    return None


def choices(kind: Any, name: str) -> list[Any]:
    with suppress(Exception):
        return [value for value, _ in kind._meta.get_field(name).flatchoices]
    return []


def saving(code: str, row: Any, names: dict[str, Any]) -> list[str]:
    """The steps that store a change to the row. `names` are those that the test has."""
    if key_of(row) is None:
        return []
    if is_django(type(row)):
        return [f"{code}.save()"]
    session = row._sa_instance_state.session
    for name, value in names.items():
        with suppress(Exception):
            if value is session:
                return [f"{name}.commit()"]
            if type(value).__name__ == "SQLAlchemy":
                return [f"{name}.session.commit()"]
    return [f'__("sqlalchemy.orm:object_session")({code}).commit()']


def is_session(value: Any) -> bool:
    return any(
        kind.__name__ in ("Session", "scoped_session") and hasattr(kind, "flush") for kind in type(value).__mro__
    )


def query(kind: type, model: str, session: str) -> str:
    """Code for all its rows. `session` is the test's name for one of SQLAlchemy's, if it has one."""
    if is_django(kind):
        return f"{model}.objects"
    return f"{session}.query({model})" if session else f"{model}.query"


def tables(is_ours: Callable[[type], bool], session: Any) -> Tables:
    found: Tables = {}
    for kind in _models():
        if is_ours(kind) or kind.__name__ == "User":
            with suppress(Exception):  # the test may have no database, or no app context
                found[kind] = _rows(kind, session)
    return found


def is_in_use() -> bool:
    return bool(_models())


def _models() -> list[Any]:
    found: list[Any] = []
    apps: Any = getattr(sys.modules.get("django.apps"), "apps", None)
    if apps and apps.ready:
        found += [kind for kind in apps.get_models() if not kind._meta.proxy]
    registries: Any = getattr(sys.modules.get("sqlalchemy.orm.mapper"), "_mapper_registries", ())
    for registry in list(registries):
        found += [mapper.class_ for mapper in registry.mappers]
    return found


def _rows(kind: Any, session: Any) -> dict[Any, dict[str, Any]]:
    if is_django(kind):
        with sys.modules["django.db.transaction"].atomic():  # a table may be missing
            return {row[kind._meta.pk.attname]: row for row in kind.objects.values()[:_MOST_ROWS]}
    names = list(fields(kind))
    keys = [kind.__mapper__.get_property_by_column(column).key for column in kind.__mapper__.primary_key]
    # Columns, since a session keeps the objects that it has loaded as they were.
    asking = session.query(kind) if session else kind.query
    rows = [
        dict(zip(names, row)) for row in asking.with_entities(*(getattr(kind, name) for name in names))[:_MOST_ROWS]
    ]
    return {tuple(row[key] for key in keys): row for row in rows}

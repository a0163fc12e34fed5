"""The exceptions of DB-API 2.0, and below them one for each kind of the engine's errors."""


class Warning(Exception):
    """Never raised."""


class Error(Exception):
    """The base of all the others."""

    place: str | None = None
    """The piece of the statement that the error points at."""


class InterfaceError(Error): ...


class DatabaseError(Error): ...


class DataError(DatabaseError): ...


class OperationalError(DatabaseError): ...


class IntegrityError(DatabaseError): ...


class InternalError(DatabaseError): ...


class ProgrammingError(DatabaseError): ...


class NotSupportedError(DatabaseError): ...


class ParserException(ProgrammingError): ...


class BinderException(ProgrammingError): ...


class CatalogException(ProgrammingError): ...


class InvalidInputException(ProgrammingError): ...


class ConversionException(DataError): ...


class OutOfRangeException(DataError): ...


class ConstraintException(IntegrityError): ...


class TransactionException(OperationalError): ...


class IOException(OperationalError): ...


class PermissionException(OperationalError): ...


class OutOfMemoryException(OperationalError): ...


class InterruptException(OperationalError): ...


class NotImplementedException(NotSupportedError): ...


class InternalException(InternalError): ...


_BY_KIND: dict[str, type[Error]] = {
    "Parser": ParserException,
    "Binder": BinderException,
    "Catalog": CatalogException,
    "InvalidInput": InvalidInputException,
    "Conversion": ConversionException,
    "OutOfRange": OutOfRangeException,
    "Constraint": ConstraintException,
    "Transaction": TransactionException,
    "Io": IOException,
    "Permission": PermissionException,
    "OutOfMemory": OutOfMemoryException,
    "Interrupted": InterruptException,
    "NotImplemented": NotImplementedException,
    "Internal": InternalException,
}

_CONTEXT = 60
"""How many characters of a long line are shown on each side of an error's place."""


def from_engine(kind: str, message: str, place: tuple[str, str, str] | None) -> Error:
    """Makes the exception for an error, given the text before, at and after its place."""
    if place is not None:
        before, at, after = place
        number = before.count("\n") + 1
        lead = f"LINE {number}: " + before.rpartition("\n")[2][-_CONTEXT:].replace("\t", " ")
        marked = at.partition("\n")[0][:_CONTEXT]
        rest = (at + after)[: len(marked) + _CONTEXT].partition("\n")[0]
        message += f"\n\n{lead}{rest}\n{' ' * len(lead)}{'^' * max(len(marked), 1)}"
    error = _BY_KIND.get(kind, OperationalError)(message)
    error.place = place[1] if place else None
    return error

"""What a typed name of a procedure means, so that the page can ask about it before a long upload."""

from fastapi import APIRouter

from perception.procedure_names import Reading, read_procedure

router = APIRouter(tags=["review"])


@router.get("/v1/procedure-name")
def read_procedure_name(text: str) -> Reading:
    return read_procedure(text)

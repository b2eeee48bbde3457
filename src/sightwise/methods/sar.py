"""Scout, Analyser, Resolver: only the Scout sees the image, so the others can be text models."""

from sightwise.core.answer import Answer
from sightwise.core.question import Question
from sightwise.core.tasks import together
from sightwise.methods.resolve import analyse, short_form
from sightwise.models.trace import Trace

SCOUT = "Write one paragraph on what this image shows."
GUIDE = "Include whatever would help someone to answer this: {question}"


async def sar(
    question: Question, trace: Trace, *, guided: bool = False, few_shot: bool = False
) -> Answer:
    """A Scout describes the image once, an Analyser reasons from that, and a Resolver shortens."""
    guide = GUIDE.format(question=question.text) if guided else ""
    paragraphs = await together(
        trace.write("scout", [image], SCOUT, role="scout", instruction=guide)
        for image in question.media
    )
    if not all(paragraphs):
        return Answer("unparsed", error="the Scout's description was empty")
    descriptions = "\n".join(
        f"Description of {f'image {number}' if paragraphs[1:] else 'the image'}: {paragraph}\n"
        for number, paragraph in enumerate(paragraphs, 1)
    )
    analysis = await analyse(question, trace, media=(), preamble=descriptions)
    return await short_form(question, trace, analysis, few_shot=few_shot)

"""Questions with their programs, for a model to imitate."""

EXAMPLES = [
    ("Is there a kettle in the photo?", 'Exists(Locate("kettle"))'),
    ("Do you see any green boats?", 'Exists(Locate("green boats"))'),
    ("Are there ducks or swans?", 'Or(Exists(Locate("ducks")), Exists(Locate("swans")))'),
    (
        "Do you see either a lamp or a candle?",
        'Or(Exists(Locate("lamp")), Exists(Locate("candle")))',
    ),
    ("Are there both forks and spoons?", 'And(Exists(Locate("forks")), Exists(Locate("spoons")))'),
    ("How many goats are in the picture?", 'Count(Locate("goats"))'),
    ("How many jars are above the stove?", 'Count(Above(Locate("jars"), Locate("stove")))'),
    ("Are there more pears than plums?", 'More(Locate("pears"), Locate("plums"))'),
    ("Is the vase to the left of the piano?", 'Exists(LeftOf(Locate("vase"), Locate("piano")))'),
    ("Is there a bin to the right of the door?", 'Exists(RightOf(Locate("bin"), Locate("door")))'),
    ("Is the rug below the clock?", 'Exists(Below(Locate("rug"), Locate("clock")))'),
    ("On which side of the image is the tractor?", 'Side(Locate("tractor"))'),
    ("Is the pony on the left or on the right?", 'Side(Locate("pony"))'),
    ("Is the kite at the top or the bottom?", 'Level(Locate("kite"))'),
    ("Is the melon bigger than the bowl?", 'Larger(Locate("melon"), Locate("bowl"))'),
    (
        "Are the scarf and the hat the same color?",
        'Same(Question("What color is the scarf?"), Question("What color is the hat?"))',
    ),
    (
        "Are the gate and the mat made of different materials?",
        'Different(Question("What is the gate made of?"), Question("What is the mat made of?"))',
    ),
    (
        "Is the tent small and orange?",
        'And(Question("Is the tent small?"), Question("Is the tent orange?"))',
    ),
    ("Is the oven open?", 'Locate("oven")\nQuestion("Is the oven open?")'),
    ("Is the towel wet or dry?", 'Locate("towel")\nQuestion("Is the towel wet or dry?")'),
    ("What color is the canoe?", 'Question("What color is the canoe?", Locate("canoe"))'),
    (
        "What color is the largest balloon?",
        'Question("What color is the balloon?", Largest(Locate("balloon")))',
    ),
    ("Who is carrying the ladder?", 'Locate("ladder")\nQuestion("Who is carrying the ladder?")'),
    (
        "What is the baker putting on the tray?",
        'Locate("baker")\nLocate("tray")\nQuestion("What is the baker putting on the tray?")',
    ),
    (
        "Which kind of animal is to the left of the barn?",
        'Locate("barn")\nQuestion("Which animal is to the left of the barn?")',
    ),
    ("Where was this taken?", 'Question("What place is this?")'),
    (
        "Which country does this dish come from?",
        'Locate("dish")\nQuestion("What is the name of this dish?")',
    ),
]

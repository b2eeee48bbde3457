"""A hundred model-labelled chat messages that the router's examples don't include.

Where a word follows the bar, the signal's text must hold it.
"""

HELD_OUT = {
    "text": """
        What kind of bird is sitting on the fence?
        Is the child drawing something?
        What crop is growing in this field?
        What does the poster say?
        Describe the painting on the wall.
        Write a haiku about this scene.
        Make a shopping list from this receipt.
        Translate the menu into French.
        What sound would this engine make?
        How long is the video?
        Tell me who speaks first in the recording.
        Give me three words that sum up the mood.
        Explain how to draw a horse.
        Thanks, that was helpful.
        I took this picture in Lisbon last summer.
        Read the number on the bus.
        Count the boxes on the shelf.
        Can you see any paper clips?
        Could you summarize the second page?
        Create a table of the prices.
        Which frame has the best lighting?
        Outline the main argument of the report.
        Please compare the two photos.
        Generate a product description for this chair.
        Does the clip have any music?
        Point out any spelling mistakes in the letter.
        My camera makes a clicking noise, any idea why?
        Show me the steps to solve this equation.
        Suggest a title for my short film.
        Cut that answer down to one sentence.
    """,
    "speech": """
        What breed is this dog? Answer with your voice.
        Read your last answer to me.
        Say "the train leaves at nine" out loud. | train
        I can't look at the screen, so tell me aloud what's on the label.
        Could you speak the answer?
        Describe the room, and give it to me as audio.
        Turn this sentence into speech: the shop is closed today | shop
        Narrate what you see in the photo.
        Let me hear that spoken.
        Please pronounce "archipelago". | archipelago
    """,
    "image": """
        Draw a lighthouse in a storm. | lighthouse
        I'd love a picture of a fox asleep under a tree. | fox
        Paint the harbour at dawn in the style of Monet. | harbour
        Can you generate an illustration of a robot gardener? | robot
        Make me a wallpaper with snowy mountains. | mountains
        Sketch a floor lamp made of bamboo. | lamp
        Create a logo for a bakery called Crumb. | bakery
        Show me what a city on Mars might look like. | mars
        Render a glass teapot on a marble table. | teapot
        a photorealistic image of a tiger in the snow, please | tiger
    """,
    "sound": """
        Make the sound of a door creaking. | door
        I want to hear waves on a pebble beach. | waves
        Generate ten seconds of jazz piano. | jazz
        Can you create a sound effect for a laser gun? | laser
        Play a wolf howling in the distance. | wolf
        Give me some background noise from a busy cafe. | cafe
        Compose a cheerful ukulele jingle. | ukulele
        Produce audio of a helicopter landing. | helicopter
        Let me hear a crackling campfire. | campfire
        Synthesize a deep church bell. | bell
    """,
    "video": """
        Make a video of a paper boat floating down a stream. | boat
        Animate a flower opening. | flower
        Could you generate a short clip of a horse galloping? | horse
        I need footage of clouds rolling over a valley. | clouds
        Create an animation of the planets circling the sun. | planets
        Produce a few seconds of film showing a train in the rain. | train
        Give me a moving picture of a flickering candle. | candle
        Make a gif of a penguin dancing. | penguin
        Show me a time-lapse of a city at night. | city
        Render a drone shot flying over a forest. | forest
    """,
    "crop": """
        Crop the photo to the bicycle. | bicycle
        Zoom in on the clock. | clock
        Can I get a close-up of the woman's hat? | hat
        Cut the dog out of this picture. | dog
        Show only the laptop. | laptop
        Enlarge the street sign for me. | sign
        Isolate the red car. | car
        Give me a cropped image of just the cake. | cake
        Trim the picture down to the boat. | boat
        Magnify the label on the bottle. | label
    """,
    "drawing": """
        Draw boxes around all the people. | people
        Highlight the fire hydrant. | hydrant
        Circle every apple in the picture. | apple
        Can you mark where the keys are? | keys
        Put a rectangle on the tallest building. | building
        Annotate the photo with the chairs. | chairs
        Show me where the cat is on the image. | cat
        Outline the sheep. | sheep
        I'd like bounding boxes for the cars and buses. | cars
        Label each bottle in the photo. | bottle
    """,
    "clip": """
        Cut out the part where the dog jumps. | dog
        Give me the video from 0:30 to 0:45. | 0:30
        Extract the scene with the red bus. | bus
        Trim the recording to the first 20 seconds. | 20
        Can you clip the moment they mention the budget? | budget
        I just want the bit with the fireworks. | fireworks
        Save the section between 2:00 and 2:30. | 2:00
        Play the part where she talks about Rome. | rome
        Pull out the segment showing the kitchen. | kitchen
        Make a clip of the goal from this video. | goal
    """,
}

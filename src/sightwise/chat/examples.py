"""Model-labelled requests for each output. The router is fitted to them as it starts."""

_LINES = {
    "text": """
        describe this image; describe the picture in detail; describe the video; describe the sound
        describe the drawing; tell me about this photo; tell me a joke; tell me what the sign says
        tell me what they say in the audio; tell me where the cup is; tell me more; tell me a story
        write a caption; write a poem about the sea; write a song about rain; write a video script
        write a prompt for an image generator; write a speech for a wedding; write alt text
        make a list of the objects; make a table of the results; make it shorter; make a guess
        make up a story about the picture; make a plan for the week; make a recipe from these
        create a summary; create a quiz from this page; create a name for this product
        generate a caption for the photo; generate five questions about it; generate python code
        give me a summary; give me the total; give me ideas for a painting; give me a transcript
        give me some tips for taking better photos; give an example; give a short answer
        list the people in the video; list the colours; name the animal; name the song
        read the text; read the licence plate; read the first line; read the chart; read the label
        transcribe the recording; transcribe the speech; translate this; say that in Spanish
        say more about the second point; say whether it is safe; answer yes or no; answer briefly
        explain the diagram; explain the joke; explain how sound travels
        explain how to crop a photo; summarize the video; summarise the clip; outline the steps
        outline the plot of the book; highlight the key points of the text; mark my homework
        point out the errors in the code; draw a conclusion from the data; draw up a contract
        extract the text; extract the dates; extract the table as json; show your reasoning
        show me how to fix it; show me the formula; count the people; compare these images
        identify the plant; find the total on the invoice; find the mistake; check the spelling
        rate this photo; review my sketch; classify the sound; cut the text by half
        trim the summary; shorten your answer; rewrite it politely; go on
        compose an email to the landlord; produce a report; play a word game with me; try again
        suggest music for this video; recommend a film; imagine you are a guide; solve the puzzle
        help me with this; look at the picture; look closely at the left side; listen to this; hello
        thanks; thank you very much; ok; no that's wrong; nice picture; that sounds good
        this is my drawing; here is a video of my dog; i made this image yesterday; i like the music
        the photo is from a farm; the sound is bad in this clip; my son painted this; i hear a noise
        i want to know the price; i need help with a video; i'd like a description; see the dog
        keep it short; use simple words; provide the bounding box coordinates as numbers
        label the tone of this letter; label this as spam or not; picture yourself as a critic
        the crop is wheat; zoom is broken on my camera; paint is peeling; the film was too long
        mark says it is blue; music helps me work; sound quality matters; video calls are tiring
        draw a comparison between them; highlight the main differences
        create a story about a picture; the man is holding a box; a cat or a dog; in one word
        calculate the area of the circle
    """,
    "speech": """
        say it out loud; say that aloud; say hello; say good morning; say this; say it to me
        read it aloud; read that out; read the text out loud; read it to me; read the page aloud
        read me the answer; speak; speak your reply; speak this text; speak it; talk to me
        answer out loud; answer in speech; answer by voice; reply with audio; respond in a voice
        use your voice; give me a spoken answer; give me a spoken description of the image
        tell me out loud what this is; tell me aloud how many there are; describe it out loud
        describe the picture aloud; explain it in a voice message; narrate this; narrate the story
        convert this to speech; text to speech; turn your answer into audio; make a voice-over
        make an audio version of that; i want to hear the answer; i'd like to listen to the summary
        let me hear your reply; pronounce this word; recite the poem; voice this line; out loud
    """,
    "image": """
        draw a cat; draw me a castle on a hill; draw a dragon flying over a town; draw a red circle
        draw a picture of a box of apples; paint a sunset; paint a portrait of an old sailor
        sketch a bridge; illustrate a rabbit having tea; generate an image of a beach
        generate a photo of a sports car; generate art of a wizard; create a picture of a garden
        create an image like this one; create a poster for a concert; create a cartoon of a frog
        make an image of a spaceship; make a picture of it; make a drawing of a house
        make an icon of a cloud; design a logo for my shop; design a book cover; render a kitchen
        produce an illustration of a whale; show me a picture of a panda; show me an image of paris
        show me how a blue rose would look; give me a photo of a forest
        give me a painting of a ship; i want an image of a knight; i need a picture of a sandwich
        i'd like a watercolour of venice; visualize a black hole
        an image of an astronaut on a horse; picture of a duck in a hat
    """,
    "sound": """
        make the sound of rain; make a barking noise; make some music; make a drum beat
        make a sound like thunder; generate the sound of a train; generate audio of birds singing
        generate a guitar melody; generate white noise; create a sound effect of breaking glass
        create the ambience of a forest; create an audio clip of applause; create a ringtone
        produce the noise of traffic; produce a techno loop; compose a lullaby; compose a short tune
        play the sound of a cat; play some calm music; play a violin; play a lion roaring
        synthesize a siren; give me the sound of wind; give me a sound effect for footsteps
        i want to hear a thunderstorm; i need audio of a crowd cheering; i'd like to hear an owl
        let me hear a cow; let me hear what this animal sounds like; the sound of a waterfall
    """,
    "video": """
        make a video of a dog running; make a short film about a robot; make an animation of snow
        make a clip of a bird flying; make a movie of a volcano erupting; make this picture move
        generate a video of fireworks; generate a clip of waves crashing; generate footage of a city
        generate a gif of a cat typing; create a video of a car driving; create an animated logo
        create a short clip showing a rocket launch; create a looping animation of rain
        animate a bouncing ball; animate this; animate a dragon breathing fire; film a sunrise
        produce a video showing fish swimming; render a video of a spinning globe
        turn it into a video; show me a video of a panda eating; give me a video of a waterfall
        give me an animation of fire; i want a video of a dancer
        i need a slow motion shot of a splash; a video of leaves falling
    """,
    "crop": """
        crop the cat; crop to the face; crop out the cup; crop the image around the man; crop it
        crop this picture so only the tree is left; make a crop of the sign
        give me a crop of the car; zoom in on the bird; zoom into the licence plate
        zoom to the logo; close in on the flower; show a close-up of the watch
        give me a closeup of his shoes; i want a close up of the plate; cut out the person
        cut out the pizza from the photo; extract the horse from the image; isolate the vase
        enlarge the ticket; blow up the corner with the door; magnify the stamp
        show me just the dog; give me only the chair; keep only the truck
        trim the photo to the table; i need a picture of just the phone from this image
        get the part of the image with the kite
    """,
    "drawing": """
        draw a box around the dog; draw boxes on the cars; draw bounding boxes
        draw a circle around it; draw a rectangle around each face
        draw an outline of the person in the photo; box the cups; put a box around the ball
        put boxes on all the animals; add bounding boxes for the bikes; highlight the spoon
        highlight all the windows in the image; mark the people; mark each bird
        mark the exit on the picture; circle the mistake in the photo; circle the oranges
        outline the cat; outline every car; label the objects; label the animals in the image
        annotate the image; annotate the trees; point out the remote on the picture
        point to the cup; show me where the ball is; show where the boats are
        locate the phone and mark it; detect the horses and draw them on the image
        i want the signs marked; frame the clock
    """,
    "clip": """
        cut the video from 1:00 to 1:20; cut the scene with the cat; cut out the bit where he falls
        cut a clip of the dog from the video; clip the part with the train
        clip from 10 to 20 seconds; clip that; trim the video to 0:05 to 0:15
        trim it to the last minute; trim the audio; extract the part where they talk about money
        extract the first 30 seconds; extract a clip; extract the segment about safety
        give me the part with the beach; give me the scene of the car
        give me a clip of where the horse appears; give me the audio between 3:00 and 4:00
        show me the part where the man waves; show me the scene with the cake
        play the bit about cats; play from 0:10 to 0:40; replay the moment the ball drops
        save the part where it rains; export the section on prices
        keep only the scene with the boat; grab the moment she laughs
        i want the part where the bird lands; i need an excerpt of the talk about taxes
    """,
}

WORD_CLASSES = {
    "make": "make create generate produce render design compose synthesize synthesise imagine",
    "depict": "draw paint sketch illustrate visualize visualise",
    "want": "give show get want need like love see",
    "tell": "tell describe explain write list name summarize summarise translate transcribe count "
    "compare identify answer reply respond find check review rate suggest recommend calculate "
    "discuss analyze analyse interpret critique assess evaluate guess",
    "cut": "cut trim extract save export grab keep take",
    "zoom": "crop zoom enlarge magnify isolate closeup close blow",
    "mark": "highlight mark circle outline label annotate point locate detect marked",
    "say": "say read",
    "aloud": "aloud loud speak spoken voice narrate pronounce recite",
    "hear": "hear listen play replay",
    "animate": "animate animated animation move",
    "picture": "image picture photo photograph drawing painting illustration art artwork portrait "
    "poster logo icon cartoon cover watercolour watercolor",
    "sound": "sound sounds noise music melody tune beat ambience ringtone lullaby song",
    "audio": "audio speech recording",
    "video": "video film movie footage gif",
    "clip": "clip",
    "part": "part bit scene section segment moment excerpt",
    "box": "box boxes rectangle rectangles around",
    "only": "only just",
    "time": "0 seconds minute minutes",
    "text": "text caption summary description poem story table words sentence points steps errors "
    "mistakes question questions title script prompt code json tips ideas conclusion comparison",
}
"""Words that do the same job in a request, so that one's examples teach the others."""

EXAMPLES = [
    (text.strip(), label)
    for label, lines in _LINES.items()
    for line in lines.strip().splitlines()
    for text in line.split(";")
]

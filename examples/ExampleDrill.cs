// Drives a short drill through MusterpointClient.cs. With Mono:
//
//     mcs -r:System.Net.Http -r:System.Runtime.Serialization ExampleDrill.cs MusterpointClient.cs
//     mono ExampleDrill.exe [URL]
//
// Set MUSTERPOINT_TOKEN if the server has a token.

using System;
using System.Threading.Tasks;
using Musterpoint;

static class ExampleDrill
{
    static void Main(string[] arguments)
    {
        string url = arguments.Length > 0 ? arguments[0] : "http://127.0.0.1:8000";
        using (var client = new Client(url, Environment.GetEnvironmentVariable("MUSTERPOINT_TOKEN")))
            Run(client).GetAwaiter().GetResult();
    }

    static async Task Run(Client client)
    {
        await client.Send(new Create { scenario = "galley-fire", seed = 7, title = "Example drill" });
        await client.Send(new Add
        {
            agents = new[]
            {
                new NewAgent { name = "Ada", profile = "expert" },
                new NewAgent { name = "Zo\u00eb", profile = "novice" },
            },
            trainees = new[] { "Kim" },
        });
        await client.Send(new Step
        {
            stimuli = new[] { new Stimulus { kind = "alarm", name = "GPA", everyone = true } },
            events = new[] { new LogEvent { participant = "Kim", @event = "enter", subject = "A_CORRIDOR" } },
        });
        for (int frame = 1; frame <= 200; frame++)
            foreach (Agent agent in (await client.Send(new Step { time = frame / 10.0 })).agents)
                Console.WriteLine("{0} -> {1}: {2}", agent.name, agent.station, agent.reason);

        try { await client.Send(new Step { time = 1 }); }
        catch (RefusedException refusal) { Console.WriteLine("Refused: " + refusal.Message); }

        // Go on from a checkpoint, over a new connection.
        string checkpoint = (await client.Save()).saved;
        await client.Close();
        client.Dispose();
        await client.Send(new Restore { saved = checkpoint });

        await client.Send(new Step
        {
            time = 21,
            events = new[]
            {
                new LogEvent { participant = "Kim", @event = "enter", subject = "MESSHALL" },
                new LogEvent { participant = "Kim", @event = "muster", subject = "MESSHALL" },
            },
        });
        Reply crew = await client.Beliefs();
        int fire = Array.IndexOf(crew.belief_names, "HES(FIRE)");
        foreach (Agent agent in crew.agents)
            Console.WriteLine(FormattableString.Invariant($"{agent.name} believes in a fire: {agent.beliefs[fire]:F4}"));
        foreach (Person person in (await client.Assessment()).people)
            Console.WriteLine("{0} mustered at {1}", person.name, person.station);
        await client.Close();
        Console.WriteLine("The debrief has {0} characters", (await client.Fetch("debrief")).Length);
    }
}

// A Musterpoint client for Unity and other .NET hosts. Copy this file into your project.
// The messages are plain classes of fields and arrays, which is what JsonUtility can read.

using System;
using System.IO;
using System.Net.Http;
using System.Net.WebSockets;
using System.Runtime.Serialization;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Musterpoint
{
    [Serializable, DataContract]
    public class Message
    {
        [DataMember] public string type = "", drill = "", client = "";
        [DataMember] public long seq;
    }

    [Serializable, DataContract]
    public class Create : Message
    {
        [DataMember] public string site = "", scenario = "", title = "";
        [DataMember] public long seed;
        [DataMember] public string[] records = { };
    }

    [Serializable, DataContract]
    public class NewAgent
    {
        [DataMember] public string name = "", profile = "", alarms_of = "";
    }

    [Serializable, DataContract]
    public class Add : Message
    {
        [DataMember] public NewAgent[] agents = { };
        [DataMember] public string[] trainees = { };
    }

    [Serializable, DataContract]
    public class Stimulus
    {
        [DataMember] public string kind = "", name = "";
        [DataMember] public string[] to = { };
        [DataMember] public bool everyone;
    }

    [Serializable, DataContract]
    public class LogEvent
    {
        [DataMember] public string @event = "", participant = "", subject = "";
    }

    [Serializable, DataContract]
    public class Condition
    {
        [DataMember] public double stress, busy;
        [DataMember] public string[] to = { };
        [DataMember] public bool everyone;
    }

    [Serializable, DataContract]
    public class Step : Message
    {
        [DataMember] public double time;
        [DataMember] public Stimulus[] stimuli = { };
        [DataMember] public LogEvent[] events = { };
        [DataMember] public Condition[] conditions = { };
        [DataMember] public bool all;
    }

    [Serializable, DataContract]
    public class Restore : Message
    {
        [DataMember] public string saved = "";
    }

    [Serializable, DataContract]
    public class Agent
    {
        [DataMember] public string name, emergency, station, reason;
        [DataMember] public int phase;
        [DataMember] public string[] avoid, noticed;
        [DataMember] public double[] beliefs;
    }

    [Serializable, DataContract]
    public class Reading
    {
        [DataMember] public int phase;
        [DataMember] public string alarm, emergency, wording;
        [DataMember] public double recognised, understood, low, high;
    }

    [Serializable, DataContract]
    public class Flag
    {
        [DataMember] public string kind, label, text;
        [DataMember] public int phase;
    }

    [Serializable, DataContract]
    public class Person
    {
        [DataMember] public string name, station;
        [DataMember] public double mustered_at;
        [DataMember] public Reading[] phases;
        [DataMember] public Flag[] flags;
        [DataMember] public double[] beliefs;
    }

    [Serializable, DataContract]
    public class Fault
    {
        [DataMember] public string code, message, field;
    }

    /// <summary>Any reply. Each kind fills the fields that it has.</summary>
    [Serializable, DataContract]
    public class Reply : Message
    {
        [DataMember] public double time;
        [DataMember] public string[] belief_names;
        [DataMember] public Agent[] agents;
        [DataMember] public Person[] people;
        [DataMember] public string saved, log;
        [DataMember] public Fault error;
    }

    /// <summary>The server refused a message, and changed nothing.</summary>
    public class RefusedException : Exception
    {
        public readonly Fault Fault;

        public RefusedException(Fault fault) : base(fault.code + ": " + fault.message) { Fault = fault; }
    }

    /// <summary>Numbers each message, so that it is safe to send it again after a reconnect.</summary>
    public sealed class Client : IDisposable
    {
        const int Tries = 5;
        readonly string url, authorization, id = Guid.NewGuid().ToString("N");
        readonly SemaphoreSlim turn = new SemaphoreSlim(1);
        readonly byte[] buffer = new byte[1 << 16];
        ClientWebSocket socket;
        long seq;

        public string Drill = "";

        public Client(string url = "http://127.0.0.1:8000", string token = null)
        {
            this.url = url.TrimEnd('/');
            authorization = string.IsNullOrEmpty(token) ? null : "Bearer " + token;
        }

        public Task<Reply> Send(Create message) { return Send("create", message); }
        public Task<Reply> Send(Add message) { return Send("add", message); }
        public Task<Reply> Send(Step message) { return Send("step", message); }
        public Task<Reply> Send(Restore message) { return Send("restore", message); }
        public Task<Reply> Beliefs() { return Send("beliefs", new Message()); }
        public Task<Reply> Assessment() { return Send("assessment", new Message()); }
        public Task<Reply> Save() { return Send("save", new Message()); }
        public Task<Reply> Close() { return Send("close", new Message()); }

        /// <summary>The drill's "debrief" or "log".</summary>
        public async Task<string> Fetch(string document)
        {
            using (var http = new HttpClient())
            {
                if (authorization != null) http.DefaultRequestHeaders.Add("Authorization", authorization);
                return await http.GetStringAsync(url + "/drills/" + Drill + "/" + document).ConfigureAwait(false);
            }
        }

        /// <summary>Hang up. The drill stays open, and the next message connects again.</summary>
        public void Dispose()
        {
            if (socket != null) socket.Dispose();
            socket = null;
        }

        async Task<Reply> Send(string type, Message message)
        {
            await turn.WaitAsync().ConfigureAwait(false);
            try
            {
                message.type = type;
                message.drill = Drill;
                message.client = id;
                message.seq = ++seq;
                Reply reply = FromJson(await Exchange(ToJson(message)).ConfigureAwait(false));
                if (reply.type == "error") throw new RefusedException(reply.error);
                Drill = reply.drill;
                return reply;
            }
            finally { turn.Release(); }
        }

        async Task<byte[]> Exchange(byte[] json)
        {
            for (int tried = 1; ; tried++)
            {
                try { return await ExchangeOnce(json).ConfigureAwait(false); }
                catch (Exception error) when (error is WebSocketException || error is IOException)
                {
                    Dispose();
                    if (tried == Tries) throw;
                }
                await Task.Delay(100 * tried).ConfigureAwait(false);
            }
        }

        async Task<byte[]> ExchangeOnce(byte[] json)
        {
            var never = CancellationToken.None;
            if (socket == null)
            {
                socket = new ClientWebSocket();
                if (authorization != null) socket.Options.SetRequestHeader("Authorization", authorization);
                await socket.ConnectAsync(new Uri("ws" + url.Substring(4) + "/socket"), never).ConfigureAwait(false);
            }
            await socket.SendAsync(new ArraySegment<byte>(json), WebSocketMessageType.Text, true, never).ConfigureAwait(false);
            var whole = new MemoryStream();
            while (true)
            {
                var part = await socket.ReceiveAsync(new ArraySegment<byte>(buffer), never).ConfigureAwait(false);
                if (part.MessageType == WebSocketMessageType.Close) throw new IOException("The server hung up.");
                whole.Write(buffer, 0, part.Count);
                if (part.EndOfMessage) return whole.ToArray();
            }
        }

#if UNITY_5_3_OR_NEWER
        static byte[] ToJson(Message message) { return Encoding.UTF8.GetBytes(UnityEngine.JsonUtility.ToJson(message)); }

        static Reply FromJson(byte[] json) { return UnityEngine.JsonUtility.FromJson<Reply>(Encoding.UTF8.GetString(json)); }
#else
        static byte[] ToJson(Message message)
        {
            var json = new MemoryStream();
            new System.Runtime.Serialization.Json.DataContractJsonSerializer(message.GetType()).WriteObject(json, message);
            return json.ToArray();
        }

        static Reply FromJson(byte[] json)
        {
            var reader = new System.Runtime.Serialization.Json.DataContractJsonSerializer(typeof(Reply));
            return (Reply)reader.ReadObject(new MemoryStream(json));
        }
#endif
    }
}

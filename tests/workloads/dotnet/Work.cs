// Takes one order a line, and answers "done ORDER". Each order runs one kind of managed code.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Text.Json;
using System.Text.RegularExpressions;
using System.Threading.Tasks;

namespace Shop
{
    interface IShape { long Area(long x); }
    class Square : IShape { public long Area(long x) => x * x; }
    class Strip : IShape { public long Area(long x) => x + x; }

    class Outer<T>
    {
        public class Inner
        {
            [MethodImpl(MethodImplOptions.NoInlining)]
            public static long Late<U>(long count, U[] unused, ref T state)
            {
                long x = 1;
                for (long i = 0; i < count; i++)
                    x = x * 31 + (i ^ (x >> 7));
                return x;
            }
        }
    }

    public static class Work
    {
        const long Rounds = 150_000_000;
        static long sink;
        static object anchor;
        static object[] slots = new object[64];
        static readonly List<object> kept = new();

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static long Early(long count)
        {
            long x = 1;
            for (long i = 0; i < count; i++)
                x = x * 33 + (i ^ (x >> 5));
            return x;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Caller(long count)
        {
            Span<long> scratch = stackalloc long[(int)(count & 7) + 40];
            return Early(count) + scratch[3];
        }

        // Interface calls and reference stores, which run in the runtime's stubs.
        [MethodImpl(MethodImplOptions.AggressiveOptimization)]
        static void Dispatch()
        {
            IShape[] shapes = { new Square(), new Strip() };
            for (long i = 0; i < Rounds / 8; i++) {
                sink += shapes[i & 1].Area(i);
                slots[i & 63] = shapes;
            }
        }

        static void EmitLoop(ILGenerator il)
        {
            Label top = il.DefineLabel();
            il.MarkLabel(top);
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(OpCodes.Ldc_I8, 1L);
            il.Emit(OpCodes.Sub);
            il.Emit(OpCodes.Dup);
            il.Emit(OpCodes.Starg_S, (byte)0);
            il.Emit(OpCodes.Brtrue, top);
            il.Emit(OpCodes.Ret);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Dynamic(string name)
        {
            var method = new DynamicMethod(name, null, new[] { typeof(long) });
            EmitLoop(method.GetILGenerator());
            kept.Add(method);
            anchor ??= method; // The first one keeps their heap from being unmapped.
            method.CreateDelegate<Action<long>>()(Rounds * 2);
        }

        static void Emitted()
        {
            var type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("made"), AssemblyBuilderAccess.Run)
                .DefineDynamicModule("made").DefineType("Made.Proxy", TypeAttributes.Public);
            EmitLoop(type.DefineMethod("Spin", MethodAttributes.Public | MethodAttributes.Static, null,
                                       new[] { typeof(long) }).GetILGenerator());
            type.CreateType().GetMethod("Spin").CreateDelegate<Action<long>>()(Rounds);
        }

        // A second copy of this assembly, from bytes and not from a file.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Plugin()
        {
            var context = new AssemblyLoadContext("plugin", isCollectible: true);
            var bytes = new MemoryStream(File.ReadAllBytes(typeof(Work).Assembly.Location));
            context.LoadFromStream(bytes).GetType("Shop.Work").GetMethod("InPlugin").Invoke(null, null);
            kept.Add(context);
        }

        public static void InPlugin() { }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Forget()
        {
            foreach (var context in kept.OfType<AssemblyLoadContext>())
                context.Unload();
            kept.Clear();
        }

        static void Collect()
        {
            Forget();
            for (int i = 0; i < 10; i++) {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }

        static async Task<int> Library()
        {
            var groups = Enumerable.Range(0, 500).GroupBy(i => (i % 7, (i % 3).ToString()))
                .ToDictionary(g => g.Key.ToString(), g => g.Select(i => i * 0.5m).ToArray());
            await Task.Yield();
            Expression<Func<int, int>> twice = i => i * 2;
            var regex = new Regex(@"(\d+)\.5", RegexOptions.Compiled);
            kept.Add(regex);
            kept.Add(twice.Compile());
            kept.Add(new List<int[,]> { new int[1, 1] });
            try {
                throw new InvalidOperationException();
            } catch (InvalidOperationException) {
                return regex.Matches(JsonSerializer.Serialize(groups)).Count;
            }
        }

        static void Main()
        {
            string text = "";
            for (string order; (order = Console.ReadLine()) != null;) {
                switch (order) {
                case "early": sink += Caller(Rounds); break;
                case "late": sink += Outer<string>.Inner.Late(Rounds, new int[0], ref text); break;
                case "dispatch": Dispatch(); break;
                case "emitted": Emitted(); break;
                case "plugin": Plugin(); break;
                case "collect": Collect(); break;
                case "library": sink += Library().Result; break;
                default: Dynamic(order); break;
                }
                Console.WriteLine("done " + order);
            }
        }
    }
}

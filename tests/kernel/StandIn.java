package org.apache.tika.server.core;

/** A stand-in for Tika, which is too slow under emulation: a real JVM with Tika's main class and no parser. */
class TikaServerCli {
    public static void main(String[] arguments) throws Exception {
        Runtime runtime = Runtime.getRuntime();
        System.out.println(new StringBuilder("stand-in ").append(runtime.availableProcessors())
                .append(' ').append(runtime.maxMemory()));
        // Any input sets it to work.
        if (System.in.read() >= 0) {
            while (true) {
                Thread.onSpinWait();
            }
        }
        Thread.sleep(Long.MAX_VALUE);
    }
}
